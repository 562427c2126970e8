name: Test

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 4 * * 1" # on Mondays, with the newest dependencies
  workflow_dispatch:
    inputs:
      newest:
        description: Use the newest dependencies, not those in constraints.txt
        type: boolean
        default: false

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.event_name }}-${{ github.ref }}
  cancel-in-progress: true

env:
  NEWEST: ${{ github.event_name == 'schedule' || inputs.newest == true }}
  PIP_NO_CACHE_DIR: "1" # torch for Linux takes several GB, and a second copy would fill the disk

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ env.NEWEST == 'true' && '3.13' || '3.11' }}
      - name: Drop the pinned versions
        if: env.NEWEST == 'true'
        shell: bash
        run: ": > constraints.txt"
      - run: python run.py test

  lint-and-site:
    if: github.event_name != 'schedule'
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: python run.py build --check
      - run: |
          source .venv/bin/activate
          ruff check .
          ruff format --check .
          mypy
          lint-imports
      - run: python run.py site --out site
      - uses: actions/upload-artifact@v4
        with:
          name: site
          path: site
          include-hidden-files: true
