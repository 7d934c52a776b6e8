apiVersion: objectstorage.k8s.io/v1alpha1
kind: BucketClass
metadata: { name: scratch }
driverName: objectstorage.cosi.linode.com
deletionPolicy: Delete
parameters: { cosi.linode.com/v1/region: us-ord }
---
apiVersion: objectstorage.k8s.io/v1alpha1
kind: BucketAccessClass
metadata: { name: writer }
driverName: objectstorage.cosi.linode.com
authenticationType: Key
parameters: { cosi.linode.com/v1/permissions: read_write }
---
apiVersion: objectstorage.k8s.io/v1alpha1
kind: BucketClaim
metadata: { name: backups }
spec: { bucketClassName: scratch, protocols: [S3] }
---
apiVersion: objectstorage.k8s.io/v1alpha1
kind: BucketAccess
metadata: { name: backups }
spec: { bucketClaimName: backups, bucketAccessClassName: writer, credentialsSecretName: backups, protocol: S3 }
