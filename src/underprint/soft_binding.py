"""The name under which the instant mark is a C2PA soft binding."""

ALGORITHM = "org.underprint.instant.1"
