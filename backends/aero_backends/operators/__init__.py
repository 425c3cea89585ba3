"""The operators, written once for every backend. Backends differ in their linear algebra."""
