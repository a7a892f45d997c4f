#!/bin/bash
# The tree, set up and compiled.
open_tree
python -B /build/java/build/project.py
close_tree
