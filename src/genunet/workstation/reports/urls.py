from django.urls import path

from genunet.workstation.reports import autosave, downloads, views

EXAM = "exams/<uuid:study_id>"
DRAFT = f"{EXAM}/report/drafts/<int:number>"
RETRACTED = "retracted/<uuid:retraction_id>"

urlpatterns = [
    path(f"{EXAM}/report", views.report, name="report"),
    path(f"{EXAM}/report/pdf", downloads.signed_pdf, name="report-pdf"),
    path(f"{EXAM}/report/addendum", views.addendum, name="addendum"),
    path(f"{EXAM}/report/retract", views.retract, name="retract"),
    path(RETRACTED, views.retraction, name="retraction"),
    path(f"{RETRACTED}/<slug:kind>", downloads.of_retraction, name="retraction-file"),
    path(DRAFT, autosave.state, name="draft"),
    path(f"{DRAFT}/text", autosave.save_text, name="draft-text"),
    path(f"{DRAFT}/images", autosave.choose_image, name="draft-images"),
    path(f"{DRAFT}/pdf", downloads.draft_pdf, name="draft-pdf"),
    path(f"{DRAFT}/sign", views.sign, name="draft-sign"),
    path(f"{DRAFT}/discard", views.discard, name="draft-discard"),
    path(f"{EXAM}/versions/<int:number>/<slug:kind>", downloads.of_version, name="download"),
]
