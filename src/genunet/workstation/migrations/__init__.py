"""The tables of each release. One that has been released is never changed."""
