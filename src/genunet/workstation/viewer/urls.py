from django.urls import path

from genunet.workstation.viewer import changes, pages, training_views

EXAM = "exams/<uuid:study_id>"

urlpatterns = [
    path(EXAM, pages.viewer, name="viewer"),
    path(f"{EXAM}/panel", pages.panel, name="viewer-panel"),
    path(f"{EXAM}/images/<slug:name>", pages.image, name="viewer-image"),
    path(f"{EXAM}/masks/<int:number>", pages.labels, name="viewer-labels"),
    path(f"{EXAM}/masks/newest", changes.newest, name="mask-newest"),
    path(f"{EXAM}/masks/save", changes.save, name="mask-save"),
    path(f"{EXAM}/masks/upload", changes.upload, name="mask-upload"),
    path(f"{EXAM}/masks/<int:number>/restore", changes.restore, name="mask-restore"),
    path(f"{EXAM}/masks/<int:number>/confirm", changes.confirm, name="mask-confirm"),
    path("training-cases", training_views.listing, name="training-cases"),
    path("training-cases/download", training_views.download, name="training-download"),
]
