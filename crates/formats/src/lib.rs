//! Readers and writers of logs and of other tools' models.
