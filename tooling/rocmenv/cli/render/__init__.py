"""Turns reports into text, tables and files."""
