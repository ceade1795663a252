"""Typed records that cross the boundaries between the parts."""
