"""Learning: probe features, classifiers, auto-context, augmentation and the model file."""
