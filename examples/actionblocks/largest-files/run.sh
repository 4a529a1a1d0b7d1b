#!/bin/sh
find . -name .git -prune -o -type f -exec du -k {} + | sort -rn | sed 10q
