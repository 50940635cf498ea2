from django.urls import path

from genunet.workstation.patients import exam_views, views, worklist

urlpatterns = [
    path("", worklist.worklist, name="worklist"),
    path("patients", views.patients, name="patients"),
    path("patients/new", views.add_patient, name="add-patient"),
    path("patients/<uuid:patient_id>", views.patient_history, name="patient"),
    path("patients/<uuid:patient_id>/edit", views.edit_patient, name="edit-patient"),
    path("patients/<uuid:patient_id>/delete", views.delete_patient, name="delete-patient"),
    path("exams/<uuid:study_id>/move", exam_views.move_exam, name="move-exam"),
    path("exams/<uuid:study_id>/delete", exam_views.delete_exam, name="delete-exam"),
]
