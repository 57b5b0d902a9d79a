(** * Hulls cover what their stores do
    Not trusted. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Import Ghost Knowledge ArithPolynomial ArithPolynomialProof.
From Cuq Require Export Hulls.
Import ListNotations.
Local Open Scope Z_scope.

Section Hulls.
Variables (k : kernel) (c : contract) (o : proof_outline) (L : launch) (G : execution).

Lemma widened_describes (h : hull) (m s : summary) (step : Z) (env : valuation) (i : nat) (t : thread) (l : label) :
  encloses h m s step = true -> describes k c o L G s env i t l ->
  exists env', describes k c o L G (widened h m) env' i t l /\
               forall x, (x < first_free_symbol)%positive -> env' x = env x.
Proof.
  unfold encloses, widened. intros fits [placed _ on_path ghostly wrote asking doing].
  destruct (deed_of m) as [p x size_x| |]; try discriminate.
  destruct (deed_of s) as [q y size_y [|] [|] [|] [|]| |]; try discriminate.
  destruct (query_of s); [discriminate|].
  destruct as_constant as [distance|] eqn:apart; rewrite !andb_true_iff, !forallb_forall in fits; [|easy].
  rewrite !Z.eqb_eq, Z.leb_le, Z.ltb_lt, Pos.leb_le in fits.
  destruct fits as ((((((((-> & ->) & low) & high) & fresh) & free) & far) & facts) & slots).
  set (env' := fun n => if Pos.eqb n (hull_step h) then step else env n).
  assert (below : forall n, (n < hull_step h)%positive -> env' n = env n).
  { intros n less. unfold env'. destruct (Pos.eqb_spec n (hull_step h)); [lia|reflexivity]. }
  assert (fixed : forall n, (n < first_free_symbol)%positive -> env' n = env n) by (intros; apply below; lia).
  assert (same : forall u, all_vars (fun n => (n <? hull_step h)%positive) u = true -> eval L env' u = eval L env u).
  { intros u scoped. apply (eval_agree _ _ _ _ _ scoped). intros n less%Pos.ltb_lt. now apply below. }
  assert (at_step : env' (hull_step h) = step) by (unfold env'; now rewrite Pos.eqb_refl).
  exists env'. split; [split|exact fixed]; cbn [symbol path ghosts deed_of].
  - cbn [map]. now rewrite !fixed.
  - reflexivity.
  - intros n. destruct (Nat.compare_spec (pred (Pos.to_nat n)) (hull_facts h)); [| |discriminate].
    + apply holds_Within. cbn [eval zero]. lia.
    + assert (listed : In n (kept_facts h)).
      { apply in_map_iff. exists (pred (Pos.to_nat n)). rewrite in_seq. lia. }
      apply facts, andb_prop in listed as [scoped equal%term_eqb_eq]. unfold holds. rewrite same, equal by assumption.
      apply on_path.
  - intros wanted value found. unfold lookup in found. destruct find as [[slot u]|] eqn:entry; [|discriminate].
    injection found as <-. apply find_some in entry as [listed%slots named]. cbn [fst snd] in *.
    destruct (slot_eqb_spec slot wanted) as [->|]; [|discriminate].
    destruct (lookup (ghosts s) wanted) eqn:known; [|discriminate].
    apply andb_prop in listed as [scoped <-%term_eqb_eq]. rewrite same, fixed by easy. now apply ghostly.
  - now rewrite !fixed.
  - exact asking.
  - destruct l; try contradiction. cbn [deed_describes Add Mul eval compute] in *. rewrite same, at_step by assumption.
    apply (as_constant_value L env) in apart. rewrite value_normalize in apart. cbn [Sub eval compute] in apart.
    intuition lia.
Qed.

Lemma outside_or_enclosed (models : list (hull * summary)) (all : list summary) :
  forall places others s, outside models places all = Some others -> In s all ->
  In s others \/ exists h m step, In (h, m) models /\ encloses h m s step = true.
Proof.
  induction all as [|first rest IH]; [easy|]. intros [|[[n step]|] later] others s kept listed; cbn [outside] in kept.
  - injection kept as <-. now left.
  - destruct nth_error as [[h m]|] eqn:found; [|discriminate].
    destruct (encloses h m first step) eqn:fits; [|discriminate]. destruct listed as [<-|]; eauto 7 using nth_error_In.
  - destruct (outside models later rest) eqn:inner; [|discriminate]. injection kept as <-.
    destruct listed as [<-|listed]; [now left; left|]. destruct (IH _ _ _ inner listed); auto using in_cons.
Qed.

Theorem enclose_covers (all fewer : list summary) (last : nat) :
  enclose o all = Some fewer -> cover k c o L G all last -> cover k c o L G fewer last.
Proof.
  unfold enclose. destruct outside as [others|] eqn:kept; [|discriminate].
  intros [= <-] covering i t l lane allocation at_byte early happens noticed in_warp.
  destruct (covering i t l lane allocation at_byte early happens noticed in_warp) as (s & env & listed & told & rest).
  destruct (outside_or_enclosed _ _ _ _ _ kept listed) as [stays|(h & m & step & modelled & fits)].
  - exists s, env. auto using in_or_app.
  - destruct (widened_describes _ _ _ _ _ _ _ _ fits told) as (env' & told' & fixed).
    exists (widened h m), env'. rewrite !fixed by easy. split; [|now split].
    apply in_or_app. right. apply in_map_iff. now exists (h, m).
Qed.
End Hulls.
