"""Figure and report components, which know no analysis."""
