"""`hiclear demo`: simulate, call, denoise and draw, with no data needed."""
