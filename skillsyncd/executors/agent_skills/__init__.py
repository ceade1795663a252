"""Agent Skills: folders of instructions, files and scripts."""
