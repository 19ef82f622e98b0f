# Builds each push with the profile that is committed in csprof-profile/, and proposes a new profile
# each week. Copy it to .github/workflows/, and put in your own commands to build and to train.
#
# Set the repository's variables CSPROF_URL and CSPROF_SHA256 to where you keep csprof's tarball and
# to its checksum, and let Actions create pull requests. Run it by hand once for the first profile.
name: csprof

on:
  push:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

env:
  CSPROF_URL: ${{ vars.CSPROF_URL }}
  CSPROF_SHA256: ${{ vars.CSPROF_SHA256 }}

jobs:
  build:
    if: github.event_name == 'push'
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - &install
        name: Install csprof
        working-directory: ${{ runner.temp }}
        run: |
          curl --fail --silent --show-error --location "$CSPROF_URL" --output csprof.tar.gz
          echo "$CSPROF_SHA256  csprof.tar.gz" | sha256sum --check
          mkdir csprof
          tar -xf csprof.tar.gz -C csprof --strip-components=1
          echo "$PWD/csprof/bin" >>"$GITHUB_PATH"
      - name: Build, unless the profile has gone stale
        run: csprof build -i csprof-profile --min-fit=90 -- make -j

  optimize:
    if: github.event_name != 'push'
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      pull-requests: write
    steps:
      - uses: actions/checkout@v4
      - *install
      - name: Train, and time each recipe
        run: csprof optimize --train='./app typical-input' --json="$RUNNER_TEMP/result.json"
      - name: Propose the new profile
        env:
          GH_TOKEN: ${{ github.token }}
          BRANCH: new-csprof-profile
        run: |
          result=$(jq -r '"\(.recipe): \(.speed_up) times as fast (\(.low) to \(.high))"' \
            "$RUNNER_TEMP/result.json")
          echo "$result" >>"$GITHUB_STEP_SUMMARY"
          # On a noisy runner, one run that shows no gain is no reason to drop the profile.
          if [ "$(jq -r .recipe "$RUNNER_TEMP/result.json")" = plain ]; then exit; fi
          git add csprof-profile
          if git diff --cached --quiet; then exit; fi
          git -c user.name='github-actions[bot]' \
            -c user.email='41898282+github-actions[bot]@users.noreply.github.com' \
            commit -m 'Renew the profile' -m "$result"
          git push --force origin "HEAD:refs/heads/$BRANCH"
          if [ "$(gh pr list --head "$BRANCH" --json number --jq length)" = 0 ]; then
            gh pr create --head "$BRANCH" --title 'Renew the profile' \
              --body 'The commit message has the recipe and its speed-up.'
          fi
