"""Model files and pickles, which hold the same `content`; docs/file-format.md describes it.

`fields` declares a fit's plain values. `models` writes them as a `document` (JSON) in a
`container` (zip). `version1` turns what the first release wrote into today's content.
"""
