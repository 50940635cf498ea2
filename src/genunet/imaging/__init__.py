"""The field's nouns: volumes with their geometry, sequences, exams and label schemes."""
