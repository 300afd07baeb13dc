"""The service that keeps Label Studio projects scored."""
