# A tag such as v0.2.0 publishes the wheels to PyPI and the images to the repository's registry.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  tests:
    runs-on: ubuntu-latest
    # Apache's wheels, which the tests compare with, need Python 3.11 or older.
    container:
      image: python:3.11-bookworm
      options: --init --shm-size 2g
    steps:
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$PWD" && .ci/run

  wheels:
    runs-on: ubuntu-latest
    container: quay.io/pypa/manylinux_2_28_x86_64
    steps:
      - uses: actions/checkout@v4
      - name: Check that the tag is the version
        run: grep --line-regexp --fixed-strings "version = \"${GITHUB_REF_NAME#v}\"" pyproject.toml
      - run: dnf install --assumeyes --enablerepo powertools libpng-devel libtiff-devel libwebp-devel stb-devel nasm
      - name: Build libjpeg-turbo 3.1.4, since the image has 1.5
        run: |
          git init /tmp/jpeg && cd /tmp/jpeg
          git fetch --depth 1 https://github.com/libjpeg-turbo/libjpeg-turbo e352b02f794f701407b39af08576035ba3360d60
          git checkout FETCH_HEAD
          cmake -B build -DCMAKE_BUILD_TYPE=Release -DCMAKE_INSTALL_PREFIX=/opt/jpeg -DCMAKE_INSTALL_LIBDIR=lib \
            -DREQUIRE_SIMD=ON -DENABLE_STATIC=OFF -DWITH_TURBOJPEG=OFF
          cmake --build build --parallel "$(nproc)" --target install
          install -D --target-directory /usr/share/licenses/libjpeg-turbo LICENSE.md README.ijg
      - run: tools/wheel /opt/python/cp3{10-cp310,11-cp311,12-cp312,13-cp313,14-cp314}/bin/python
        env:
          CMAKE_PREFIX_PATH: /opt/jpeg
          # auditwheel looks the library up by a soname that the image's has too.
          LD_LIBRARY_PATH: /opt/jpeg/lib
      - name: Train and decode with each wheel
        run: |
          for tag in cp310 cp311 cp312 cp313 cp314; do
            "/opt/python/$tag-$tag/bin/python" -m venv "/tmp/$tag"
            "/tmp/$tag/bin/pip" install --prefer-binary "$(echo dist/*-"$tag"-*.whl)[examples]" \
              dist/mxnet-*.whl hypothesis pillow pytest
            "/tmp/$tag/bin/python" -m mxnet doctor
            "/tmp/$tag/bin/python" examples/digits.py --epochs 1 --out "/tmp/$tag/model"
            "/tmp/$tag/bin/pytest" tests/python/data/test_image_records.py -k decoding_only_the_crop
          done
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist/mxrt-*
      # The distribution `mxnet` never goes to PyPI, where the name is Apache's.
      - uses: actions/upload-artifact@v4
        with:
          name: mxnet-alias
          path: dist/mxnet-*

  pypi:
    needs: [tests, wheels]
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
    needs: [tests, wheels]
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
