"""How `plot` and `report` draw the result of `compare --samples`."""

from hiclear.analyses.compare.study_views import StudyViews

VIEWS = StudyViews()
