"""A frozen DINOv2, which describes images and regions for the checks that learn."""
