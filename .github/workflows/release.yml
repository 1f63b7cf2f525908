# A tag such as v0.2.0 publishes the wheels to PyPI and the images to the repository's registry.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  wheels:
    runs-on: ubuntu-latest
    container: quay.io/pypa/manylinux_2_28_x86_64
    steps:
      - uses: actions/checkout@v4
      - name: Check that the tag is the version
        run: grep --line-regexp --fixed-strings "version = \"${GITHUB_REF_NAME#v}\"" pyproject.toml
      - run: dnf install --assumeyes libjpeg-turbo-devel libpng-devel
      - run: tools/wheel /opt/python/cp3{10-cp310,11-cp311,12-cp312,13-cp313}/bin/python
      - name: Train with each wheel
        run: |
          for tag in cp310 cp311 cp312 cp313; do
            "/opt/python/$tag-$tag/bin/python" -m venv "/tmp/$tag"
            "/tmp/$tag/bin/pip" install --prefer-binary "$(echo dist/*-"$tag"-*.whl)[examples]"
            "/tmp/$tag/bin/python" -m mxnet doctor
            "/tmp/$tag/bin/python" examples/digits.py --epochs 1 --out "/tmp/$tag/model"
          done
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist

  pypi:
    needs: wheels
    runs-on: ubuntu-latest
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: dist
          path: dist
      - uses: pypa/gh-action-pypi-publish@release/v1

  images:
    needs: wheels
    runs-on: ubuntu-latest
    permissions:
      contents: read
      packages: write
    strategy:
      matrix:
        target: [cpu, cuda12, cuda13]
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
      - run: docker build --file docker/Dockerfile --target "$TARGET" --tag mxrt .
      - run: docker run --rm mxrt
      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ secrets.GITHUB_TOKEN }}
      - name: Publish
        run: |
          for tag in "$TARGET" "${GITHUB_REF_NAME#v}-$TARGET"; do
            docker tag mxrt "ghcr.io/${GITHUB_REPOSITORY,,}:$tag"
            docker push "ghcr.io/${GITHUB_REPOSITORY,,}:$tag"
          done
