"""ADNI's clinical tables, as they are downloaded."""
