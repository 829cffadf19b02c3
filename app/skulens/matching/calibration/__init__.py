"""The fits that make a matcher from a catalogue's own references."""
