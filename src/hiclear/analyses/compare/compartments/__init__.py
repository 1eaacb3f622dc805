"""`hiclear compare --compartments`: bins whose compartment score differs between two conditions."""
