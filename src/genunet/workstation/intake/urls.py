from django.urls import path

from genunet.workstation.intake import confirm_views, job_views, upload_views

UPLOAD = "import/<uuid:upload_id>"

urlpatterns = [
    path("import", upload_views.drop, name="import"),
    path("import/start", upload_views.start, name="start-upload"),
    path(f"{UPLOAD}/bytes/<int:offset>", upload_views.receive, name="upload-bytes"),
    path(f"{UPLOAD}/finish", upload_views.finish, name="finish-upload"),
    path(f"{UPLOAD}/discard", upload_views.discard, name="discard-upload"),
    path(UPLOAD, confirm_views.confirm, name="upload"),
    path(f"{UPLOAD}/exams/<slug:exam>", confirm_views.confirm, name="upload-exam"),
    path(f"{UPLOAD}/images/<slug:key>", confirm_views.thumbnail, name="thumbnail"),
    path("progress", job_views.progress, name="progress"),
    path("exams/<uuid:study_id>/retry", job_views.retry, name="retry"),
]
