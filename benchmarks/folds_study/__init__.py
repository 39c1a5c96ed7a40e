"""The coverage study of cross-validation: learners refitted on every fold of many samples."""
