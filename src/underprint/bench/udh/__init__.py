"""`underprint bench udh`: the shipped hiding methods, and the UDH supplement's tables and figures."""
