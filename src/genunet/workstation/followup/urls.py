from django.urls import path

from genunet.workstation.followup import images, views

PATIENT = "patients/<uuid:patient_id>/follow-up"
LAID = "exams/<uuid:study_id>/on/<uuid:baseline_id>"

urlpatterns = [
    path(PATIENT, views.page, name="follow-up"),
    path(f"{PATIENT}/choice", views.choose, name="follow-up-choice"),
    path(f"{PATIENT}/table", views.table, name="follow-up-table"),
    path(f"{LAID}/scans/<slug:name>", images.scan, name="follow-up-scan"),
    path(f"{LAID}/labels/<int:number>", images.labels, name="follow-up-labels"),
]
