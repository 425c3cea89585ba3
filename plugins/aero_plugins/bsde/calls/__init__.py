"""The functions of the API, by what they act on."""
