"""YOLO, as Ultralytics and Darknet lay it out."""
