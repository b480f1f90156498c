"""Claims become findings: one for each defect, joined into families."""
