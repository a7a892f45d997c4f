#!/bin/bash
# What a project's build files ask for.
python -B /build/java/build/tools.py
