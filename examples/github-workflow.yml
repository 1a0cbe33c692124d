# Plans a catalog on each pull request, and deploys it on merge. Copy it to .github/workflows/catalog.yml.
# docs/pull-requests.md has the gateway's side.
name: Catalog

on:
  pull_request:
    paths: [catalog/**]
  push:
    branches: [main]
    paths: [catalog/**]

env:
  PUBGATE_URL: https://gate.example.com
  NAMESPACE: shop
  SCOPE: public
  SOURCE: catalog/shop.sql
  # It has to exist, and may be empty.
  ALLOW_FILE: catalog/allow.txt

# Deployments run one at a time.
concurrency: catalog-${{ github.ref }}

defaults:
  run:
    shell: bash

jobs:
  catalog:
    runs-on: ubuntu-24.04
    permissions:
      contents: read
      id-token: write
      pull-requests: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - name: Install pubgate
        run: cargo install pubgate --version 0.1.1 --locked

      - name: Get an OIDC token
        run: |
          curl --fail --silent --show-error --header "Authorization: Bearer $ACTIONS_ID_TOKEN_REQUEST_TOKEN" \
            "$ACTIONS_ID_TOKEN_REQUEST_URL&audience=pubgate" | jq --exit-status --raw-output .value >"$RUNNER_TEMP/token"
          echo "PUBGATE_TOKEN_FILE=$RUNNER_TEMP/token" >>"$GITHUB_ENV"

      - name: Check and plan
        if: github.event_name == 'pull_request'
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          PULL_REQUEST: ${{ github.event.number }}
        run: |
          review() {
            local status=0
            pubgate check "$SOURCE" --deny-warnings --allow-file "$ALLOW_FILE" --format "$1" || status=$?
            echo
            pubgate plan "$SOURCE" -n "$NAMESPACE" --scope "$SCOPE" --require-history \
              --allow-file "$ALLOW_FILE" --format "$1" || status=$?
            return "$status"
          }
          review markdown >"$RUNNER_TEMP/comment.md" || true
          gh pr comment "$PULL_REQUEST" --edit-last --create-if-none --body-file "$RUNNER_TEMP/comment.md"
          review github

      - name: Deploy
        if: github.event_name == 'push'
        run: pubgate deploy "$SOURCE" -n "$NAMESPACE" --scope "$SCOPE" --allow-file "$ALLOW_FILE"
