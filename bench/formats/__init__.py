"""The targets for formats other than Kineto's, a file each."""
