"""`hiclear denoise`: a denoised contact map."""
