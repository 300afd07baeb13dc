"""What several connectors share: names, folders, images, text and masks."""
