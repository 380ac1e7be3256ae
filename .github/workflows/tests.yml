name: Tests

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  checks:
    name: Everything, on a bare Debian
    runs-on: ubuntu-latest
    timeout-minutes: 30
    container:
      image: python:3.11-bookworm
      # The test of staying offline makes a network namespace.
      options: --security-opt seccomp=unconfined --cap-add SYS_ADMIN
    steps:
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory '*'
      - run: .ci/run

  tests:
    name: ${{ matrix.os }}, Python ${{ matrix.python }}, ${{ matrix.qt }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, python: "3.14", qt: pyside6, installer: pip, source: git }
          - { os: ubuntu-latest, python: "3.11", qt: pyqt6, installer: uv-lowest, source: wheel }
          - { os: windows-latest, python: "3.14", qt: pyqt6, installer: uv, source: wheel }
          - { os: windows-latest, python: "3.12", qt: pyside6, installer: pip, source: wheel }
          - { os: macos-latest, python: "3.13", qt: pyqt6, installer: uv, source: git }
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # pip cannot clone a shallow clone
      - uses: astral-sh/setup-uv@v6
      - name: Give napari a screen with OpenGL (Xvfb on Linux, Mesa on Windows; macOS has its own)
        uses: pyvista/setup-headless-display-action@v3
        with:
          qt: true
          pyvista: false
      - if: runner.os == 'Linux'
        run: sudo apt-get install -y libpulse0 libva2 libva-drm2
      - if: runner.os == 'Windows'
        run: Set-DisplayResolution -Width 1920 -Height 1080 -Force
        shell: powershell
      - run: >-
          uv run --no-project .ci/try_install.py
          --python ${{ matrix.python }} --extra ${{ matrix.qt }}
          --installer ${{ matrix.installer }} --source ${{ matrix.source }} --pytest

  windows-installer:
    name: install-windows.cmd
    runs-on: windows-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: pyvista/setup-headless-display-action@v3
      - name: Install, and then update
        shell: cmd
        run: |
          call install-windows.cmd <nul || exit /b 1
          call install-windows.cmd <nul
      - name: Use what the shortcut leads to
        working-directory: ${{ runner.temp }}
        run: |
          $link = Join-Path ([Environment]::GetFolderPath('Desktop')) 'napari-wbc.lnk'
          $scripts = Split-Path (New-Object -ComObject WScript.Shell).CreateShortcut($link).TargetPath
          & "$scripts\python.exe" "$env:GITHUB_WORKSPACE\tests\installation\first_use.py"
