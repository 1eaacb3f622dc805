"""The background model of a contact map: bias, distance decay, noise, masks and input validation."""
