# A GitHub Actions workflow that blocks a model's promotion. Copy it to .github/workflows/, and
# set the repository variable FAIRDISC_SOURCE to git+ and the URL of your fairdisc-plugins clone.
name: Fairness gate
on: pull_request
permissions:
  contents: read
jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.14"
      - name: Install
        env:
          FAIRDISC_SOURCE: ${{ vars.FAIRDISC_SOURCE }}
        run: pip install "$FAIRDISC_SOURCE"
      - name: Check
        run: >-
          fairdisc check predictions.csv --suite example_suites/model_promotion.json
          --param max_gap=0.05 --junit fairness.xml
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: fairness
          path: fairness.xml
