"""Readers and writers of contact maps in every supported format, behind the `ContactMap` interface."""
