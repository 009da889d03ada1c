# Copy this to .github/workflows/triage.yml. The manual's page on trackers says what to set.
name: Triage

on:
  schedule:
    - cron: "17 * * * *"
  workflow_dispatch:
    inputs:
      command:
        description: Start with init, once
        type: choice
        options: [run, init, log, undo]
      entries:
        description: For undo, the log's numbers
        required: false

concurrency: triage # each run starts from the folder that the last one left

permissions:
  issues: write
  contents: read # for .github/triage.yaml
  actions: write # to delete older copies of the folder

defaults:
  run:
    shell: bash

jobs:
  triage:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          sparse-checkout: .github
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install
        env:
          PACKAGE: ${{ vars.KEYGEN2VEC_PACKAGE }}
        run: pip install uv && uv pip install --system --torch-backend cpu "${PACKAGE:?Set KEYGEN2VEC_PACKAGE}"

      # The folder holds every ticket, and any pull request can read a cache. So it is kept only encrypted.
      - uses: actions/cache/restore@v4
        with:
          path: ${{ runner.temp }}/triage.gpg
          key: triage-folder-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: triage-folder-
      - name: Decrypt
        id: decrypt
        working-directory: ${{ runner.temp }}
        env:
          KEY: ${{ secrets.TRIAGE_KEY }}
        run: |
          : "${KEY:?Set the secret TRIAGE_KEY}"
          if [ -f triage.gpg ]; then
            gpg --batch --quiet --passphrase-fd 3 --decrypt triage.gpg 3<<<"$KEY" | tar -x
          fi

      - name: Triage
        timeout-minutes: 300 # before the job's own limit, so that the folder is still saved
        working-directory: ${{ runner.temp }}
        env:
          GITHUB_TOKEN: ${{ github.token }}
          COMMAND: ${{ inputs.command || 'run' }}
          ENTRIES: ${{ inputs.entries }}
          APPLY: ${{ vars.TRIAGE_APPLY == 'true' && '--apply' || '' }}
        run: |
          echo "::stop-commands::$(openssl rand -hex 16)" # a ticket's title must not command the runner
          settings="$GITHUB_WORKSPACE/.github/triage.yaml"
          if [ -f "$settings" ] && [ -d triage ]; then cp "$settings" triage/; fi
          read -ra entries <<<"$ENTRIES"
          case "$COMMAND" in
            init) keygen2vec triage init "github:$GITHUB_REPOSITORY" --out triage; cat triage/triage.yaml ;;
            run) keygen2vec triage run triage ${APPLY:+"$APPLY"} ;;
            log) keygen2vec triage log triage ;;
            undo) keygen2vec triage undo triage "${entries[@]}" ;;
          esac

      # Also after a failure, since the log must keep what was written before it.
      - name: Encrypt
        id: encrypt
        if: always() && steps.decrypt.outcome == 'success'
        working-directory: ${{ runner.temp }}
        env:
          KEY: ${{ secrets.TRIAGE_KEY }}
        run: tar -c triage | gpg --batch --quiet --yes --passphrase-fd 3 --output triage.gpg --symmetric 3<<<"$KEY"
      - uses: actions/cache/save@v4
        if: always() && steps.encrypt.outcome == 'success'
        with:
          path: ${{ runner.temp }}/triage.gpg
          key: triage-folder-${{ github.run_id }}-${{ github.run_attempt }}
      - name: Keep the three newest copies
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: gh cache list --key triage-folder- --sort created_at --json id --jq '.[3:][].id' | xargs -rn1 gh cache delete
