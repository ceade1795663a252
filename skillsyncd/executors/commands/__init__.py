"""Tools in any language: JSON on stdin, the result on stdout."""
