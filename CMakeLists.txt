cmake_minimum_required(VERSION 3.20.6...3.28)
project(LiverACM)

set(EXTENSION_HOMEPAGE "") # these three need a public address, which the repository does not have yet
set(EXTENSION_ICONURL "")
set(EXTENSION_SCREENSHOTURLS "")
set(EXTENSION_CONTRIBUTORS "The LiverACM developers")
set(EXTENSION_DESCRIPTION "Segments the liver, or eight organs, in CT, offline and on the CPU. For non-commercial research; not a medical device.")
set(EXTENSION_DEPENDS "NA")
set(EXTENSION_LICENSE_FILE "${CMAKE_CURRENT_SOURCE_DIR}/LICENSE")

find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

add_subdirectory(LiverACM)

# The core is installed beside the module, where Slicer's Python finds it.
slicerMacroBuildScriptedModule(
  NAME LiverACMLib
  SCRIPTS
    LiverACMLib/__init__.py
    LiverACMLib/__main__.py
    LiverACMLib/adaptation.py
    LiverACMLib/all_organs.py
    LiverACMLib/anatomy.py
    LiverACMLib/cli.py
    LiverACMLib/cohort/__init__.py
    LiverACMLib/cohort/additions.py
    LiverACMLib/cohort/batch.py
    LiverACMLib/cohort/masks.py
    LiverACMLib/cohort/origin.py
    LiverACMLib/cohort/records.py
    LiverACMLib/cohort/runners.py
    LiverACMLib/cohort/tables.py
    LiverACMLib/cohort/tasks.py
    LiverACMLib/cohort/work.py
    LiverACMLib/commands.py
    LiverACMLib/errors.py
    LiverACMLib/example.py
    LiverACMLib/labels.py
    LiverACMLib/learning/__init__.py
    LiverACMLib/learning/appearance.py
    LiverACMLib/learning/augmentation.py
    LiverACMLib/learning/autocontext.py
    LiverACMLib/learning/band.py
    LiverACMLib/learning/boosting.py
    LiverACMLib/learning/box.py
    LiverACMLib/learning/calibration.py
    LiverACMLib/learning/cases.py
    LiverACMLib/learning/fitting.py
    LiverACMLib/learning/label_checks.py
    LiverACMLib/learning/maps.py
    LiverACMLib/learning/modelfile.py
    LiverACMLib/learning/pathology.py
    LiverACMLib/learning/perceptron.py
    LiverACMLib/learning/probe_sets.py
    LiverACMLib/learning/probes.py
    LiverACMLib/learning/surface.py
    LiverACMLib/learning/surface_training.py
    LiverACMLib/learning/trainer.py
    LiverACMLib/learning/trees.py
    LiverACMLib/learning/warps.py
    LiverACMLib/liver/__init__.py
    LiverACMLib/liver/adapting.py
    LiverACMLib/liver/align.py
    LiverACMLib/liver/atlases.py
    LiverACMLib/liver/evidence.py
    LiverACMLib/liver/field.py
    LiverACMLib/liver/fusion.py
    LiverACMLib/liver/locate.py
    LiverACMLib/liver/meanshift.py
    LiverACMLib/liver/model.py
    LiverACMLib/liver/orientation.py
    LiverACMLib/liver/paper.py
    LiverACMLib/liver/phases.py
    LiverACMLib/liver/pipeline.py
    LiverACMLib/liver/recipe.py
    LiverACMLib/liver/recipes.py
    LiverACMLib/liver/sequences.py
    LiverACMLib/liver/training.py
    LiverACMLib/model.py
    LiverACMLib/organs/__init__.py
    LiverACMLib/organs/augmentation.py
    LiverACMLib/organs/cases.py
    LiverACMLib/organs/cooccurrence.py
    LiverACMLib/organs/crf.py
    LiverACMLib/organs/descriptors.py
    LiverACMLib/organs/fusion.py
    LiverACMLib/organs/gradients.py
    LiverACMLib/organs/hierarchy.py
    LiverACMLib/organs/model.py
    LiverACMLib/organs/monogenic.py
    LiverACMLib/organs/pipeline.py
    LiverACMLib/organs/prepare.py
    LiverACMLib/organs/recipe.py
    LiverACMLib/organs/refine.py
    LiverACMLib/organs/supervoxels.py
    LiverACMLib/organs/teaching.py
    LiverACMLib/organs/training.py
    LiverACMLib/results/__init__.py
    LiverACMLib/results/dicom_common.py
    LiverACMLib/results/dicom_seg.py
    LiverACMLib/results/drafts.py
    LiverACMLib/results/exports.py
    LiverACMLib/results/extent.py
    LiverACMLib/results/files.py
    LiverACMLib/results/label_maps.py
    LiverACMLib/results/measures.py
    LiverACMLib/results/mesh.py
    LiverACMLib/results/outlines.py
    LiverACMLib/results/pages.py
    LiverACMLib/results/picture.py
    LiverACMLib/results/places.py
    LiverACMLib/results/report.py
    LiverACMLib/results/result.py
    LiverACMLib/results/rtstruct.py
    LiverACMLib/results/segments.py
    LiverACMLib/results/shading.py
    LiverACMLib/results/verdict.py
    LiverACMLib/scan/__init__.py
    LiverACMLib/scan/checks.py
    LiverACMLib/scan/components.py
    LiverACMLib/scan/coverage.py
    LiverACMLib/scan/dicom/__init__.py
    LiverACMLib/scan/dicom/choice.py
    LiverACMLib/scan/dicom/content.py
    LiverACMLib/scan/dicom/files.py
    LiverACMLib/scan/dicom/frames.py
    LiverACMLib/scan/dicom/stacks.py
    LiverACMLib/scan/dicom/survey.py
    LiverACMLib/scan/dicom/volume.py
    LiverACMLib/scan/filters.py
    LiverACMLib/scan/interpolate.py
    LiverACMLib/scan/memory.py
    LiverACMLib/scan/names.py
    LiverACMLib/scan/nifti.py
    LiverACMLib/scan/oriented.py
    LiverACMLib/scan/parallel.py
    LiverACMLib/scan/reading.py
    LiverACMLib/scan/registration.py
    LiverACMLib/scan/resample.py
    LiverACMLib/scan/seams.py
    LiverACMLib/scan/source.py
    LiverACMLib/scan/sources_digest.py
    LiverACMLib/scan/volume.py
    LiverACMLib/segmentation.py
    LiverACMLib/training.py
    LiverACMLib/training_set.py
  RESOURCES
    LICENSE
    LiverACMLib/models/LICENSE.txt
    LiverACMLib/models/README.md
    LiverACMLib/models/anatomy.npz
    LiverACMLib/models/liver.npz
    LiverACMLib/models/organs.npz
    LiverACMLib/requirements.txt
  )

include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
