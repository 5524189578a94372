"""The built-in datasets, methods and metrics, registered as any other plugin is."""
