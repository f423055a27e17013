"""The service, measured against the library on the same cores. Requests go only to a server that is started here."""
