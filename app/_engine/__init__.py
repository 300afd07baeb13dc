"""The one way through: measure each image, check the dataset, grade."""
