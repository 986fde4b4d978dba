"""What a trained model runs on: probe features, classifiers, auto-context and the model file."""
