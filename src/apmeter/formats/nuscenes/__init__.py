"""nuScenes: its folder of tables, and the submission file of its detection task."""
