"""An upload kept on disk, with the models' answers and a person's decisions."""
