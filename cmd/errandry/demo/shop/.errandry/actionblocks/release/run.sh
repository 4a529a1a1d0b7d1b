#!/bin/sh
version=$(sed 's/.*"version":"\([^"]*\)".*/\1/')
echo "Released $version" >>CHANGELOG
echo "{\"released\": \"$version\"}"
